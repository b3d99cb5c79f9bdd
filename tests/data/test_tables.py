from pathlib import Path

import pytest

from keras_leaf.data.metadata import Metadata
from keras_leaf.data.tables import ByFile, read_table, write_table
from keras_leaf.errors import InputError
from tests.helpers import rows_of


@pytest.mark.parametrize(
    "text",
    [
        "file,group\na b.jpg,1\n",
        "\ufeffFile;Group\r\na b.jpg;1\r\n;\r\n",
        "Trial 7\n\nfile\tgroup\t\n a b.jpg \t1\t\n",
        '"group", "file"\r"1", "a b.jpg"',
    ],
)
def test_tables_as_spreadsheets_save_them(text, tmp_path):
    (tmp_path / "t.csv").write_bytes(text.encode())
    assert read_table(tmp_path / "t.csv", ["file", "group"]) == [{"file": "a b.jpg", "group": "1"}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"file,group\na,b,c", "line 2: more cells"),
        (b"name,leaf", "columns file, group"),
        (b"file,group\n\xe9,1", "UTF-8"),
    ],
)
def test_a_bad_table_is_refused(content, message, tmp_path):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "t.csv", ["file", "group"])


def test_formulas_stay_text_and_unknown_values_stay_empty(tmp_path):
    write_table(tmp_path / "t.csv", ["file", "=x", "n", "t"], [{"file": "=1+1", "=x": "-a", "n": None, "t": "-3.5"}])
    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert rows_of(tmp_path / "t.csv") == [{"file": "'=1+1", "'=x": "'-a", "n": "", "t": "-3.5"}]
    assert read_table(tmp_path / "t.csv", ["file"])[0]["file"] == "=1+1"


def test_files_match_by_the_end_of_their_path():
    table = ByFile([("x/a.jpg", 1), ("y\\A.JPG", 2), ("b", 3), ("C:\\old\\z\\c.jpg", 4)])
    found = [table.matches(Path("/data") / name) for name in ("x/a.jpg", "y/a.jpg", "z/a.jpg", "x/b.png", "z/c.jpg")]
    assert found == [[1], [2], [], [3], [4]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,plot\na.jpg,1", "fits both"),
        ("file,plot\nx/a.jpg,1\nx/a.jpg,2", "2 different rows"),
        ("file,grade\nx/a.jpg,1", "Rename"),
        ("file,plot\nb.jpg,1", "none of the photos"),
        ("file;pixels_per_mm\nx/a.jpg;1,250", "decimals or thousands"),
        ("file,pixels_per_mm\nx/a.jpg,0", "above 0"),
    ],
)
def test_ambiguous_metadata_is_refused(text, message, tmp_path):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        Metadata.read(tmp_path / "t.csv", [Path("x/a.jpg"), Path("y/a.jpg")], ["grade"])
