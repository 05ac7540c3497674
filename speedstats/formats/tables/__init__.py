"""The one reader of tables, whether they are CSV, Markdown or JSON records.

delimited, markdown, records   a file's text becomes a `Sheet` of titles and cells
titles                         what a column's title says about it
grid                           one file's columns, with what their cells say about them
layout                         which columns name a case, decided over all the files together
rows                           each row becomes an entry for each metric
"""
