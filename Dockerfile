# Any Debian 12 or Ubuntu 22.04 base, or later. For CUDA:
#   --build-arg BASE=nvidia/cuda:12.6.3-base-ubuntu24.04 \
#   --build-arg FRAMEWORK="torch torchvision --index-url https://download.pytorch.org/whl/cu126"
# The index must suit the host's driver. PyPI's own build needs driver 580 or later.
ARG BASE=debian:bookworm-slim
FROM ${BASE}

RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates g++ git python3 python3-dev python3-venv tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home job \
    && install -d -m 700 /data \
    && python3 -m venv /opt/speedstats
ENV PATH=/opt/speedstats/bin:$PATH

# Debian 12's pip discards typing_extensions and Jinja2 from PyTorch's index, over their spelling.
RUN pip install --no-cache-dir 'pip>=24'

# Arguments for pip. Jobs share this install, and cannot write to it. Empty for none.
ARG FRAMEWORK="torch torchvision --index-url https://download.pytorch.org/whl/cpu"
RUN [ -z "$FRAMEWORK" ] || pip install --no-cache-dir $FRAMEWORK

COPY pyproject.toml README.md LICENSE /source/
COPY models /source/models
COPY schemas /source/schemas
COPY speedstats /source/speedstats
RUN pip install --no-cache-dir '/source[postgres]' && rm -r /source
COPY scripts/entrypoint /usr/local/bin/entrypoint

VOLUME /data
# `docker exec` runs here as root, so no job may be able to leave a speedstats.toml here.
WORKDIR /
EXPOSE 8750
HEALTHCHECK --start-period=30s CMD ["python", "-I", "-c", \
    "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8750/healthz', timeout=5)"]
ENTRYPOINT ["tini", "--", "entrypoint"]
CMD ["serve"]
