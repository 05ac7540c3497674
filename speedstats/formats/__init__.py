"""Reading and writing other tools' result files. `reading.py` lists the formats."""
