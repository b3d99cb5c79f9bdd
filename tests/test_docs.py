"""Run the manual's indented commands and its Python and YAML blocks, on drawn leaves."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from keras_leaf.recipe import RECIPE_OF_TASK, Section, load_recipe

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}


def blocks(language):
    return [block for text in PAGES.values() for block in re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)]


@pytest.fixture
def workplace(tmp_path, monkeypatch, class_data, lesion_data, organ_data, classifier_run, lesion_run, organ_run):
    """The folders that the manual names. The runs stand in for its `train` lines, which download weights."""
    folders = {"photos": class_data, "outlined": lesion_data, "trial": lesion_data / "images"}
    folders |= {"boxed": organ_data, "runs/finder": organ_run}
    for name, folder in (folders | {"runs/mine": classifier_run, "runs/spots": lesion_run}).items():
        shutil.copytree(folder, tmp_path / name)
    monkeypatch.chdir(tmp_path)


def test_the_commands_run(workplace, command):
    lines = {line for text in PAGES.values() for line in re.findall(r"^    keras-leaf (.*)", text, re.MULTILINE)}
    assert len(lines) >= 7
    for line in sorted(lines):
        status, printed = command(*shlex.split(line))
        assert "finished run" in printed if line.startswith("train") else status == 0, printed


def test_the_python_snippets_run(workplace):
    for block in blocks("python"):
        exec(block, {})
    assert Path("own.onnx").is_file()


@pytest.mark.parametrize("block", blocks("yaml"))
def test_the_recipes_load(block, tmp_path):
    (tmp_path / "mine.yaml").write_text(block)
    assert load_recipe(tmp_path / "mine.yaml") != load_recipe(block.split()[1])


def test_links_lead_to_a_file_and_a_heading():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{page.name}: {name}#{anchor}"


def test_every_recipe_key_is_explained():
    for schema in RECIPE_OF_TASK.values():
        for name, field in schema.model_fields.items():
            section = isinstance(field.default, Section)
            for key in [f"{name}.{inner}" for inner in type(field.default).model_fields] if section else [name]:
                assert f"`{key}`" in PAGES["recipes.md"]
