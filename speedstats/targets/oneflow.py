"""An alias of `speedstats.frameworks.oneflow.has_wheel`."""

from speedstats.frameworks.oneflow import has_wheel as has_wheel
