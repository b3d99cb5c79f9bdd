"""From the user's files to samples: photos, label formats and splits."""
