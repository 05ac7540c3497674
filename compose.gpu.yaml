# Gives the service the machine's NVIDIA GPUs. It needs NVIDIA's Container Toolkit, and an image
# that is built for CUDA, as the Dockerfile says.
#   docker compose -f compose.yaml -f compose.gpu.yaml up
services:
  speedstats:
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: all, capabilities: [gpu] }]
