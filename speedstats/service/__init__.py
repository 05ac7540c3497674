"""`speedstats serve`: `webhook` stores a job, `dispatcher` triages it, `measurer` runs it, and
`dispatcher` posts the result. `serve` connects these parts."""
