"""Small pieces that every other folder may use: errors, files, units, text, locks and processes."""
