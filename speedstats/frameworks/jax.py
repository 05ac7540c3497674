"""JAX."""

import sys

from speedstats.frameworks.base import Framework

JAX = Framework(
    name="jax",
    display_name="JAX",
    repository_url="https://github.com/jax-ml/jax",
    marker_file="jax/_src/api.py",
    distributions=("jax",),
    requirements=("jax",),
    python_version="3.12" if sys.version_info < (3, 12) else None,  # Recent releases need it.
    is_compiler=True,
    can_share_core=False,
    device_advice="Name a build for it as the target, such as 'jax[cuda12]>=0.6'.",
    twins=("resnet.resnet18", "resnet.resnet50", "attention.gpt_mini"),
)
