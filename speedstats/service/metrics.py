"""The Prometheus metrics that /metrics shows, in addition to those of the process."""

from prometheus_client import Counter, Gauge, Summary

WEBHOOKS = Counter("speedstats_webhooks", "Webhooks, by the status of the response.", ["status"])
JOBS = Gauge("speedstats_jobs", "Stored jobs, by state.", ["state"])
OWED = Gauge("speedstats_jobs_owed", "Jobs that wait for the forge.")
FORGE_FAILURES = Counter("speedstats_forge_failures", "Failed attempts at the forge.", ["kind"])
MEASURING = Gauge("speedstats_measuring", "1 while a job is being measured.")
MEASURED = Summary("speedstats_measuring_seconds", "The time that jobs took to measure.")
