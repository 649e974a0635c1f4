# docker compose -f docker-compose.yml -f docker-compose.gpu.yml up
services:
  crosslens:
    image: crosslens-cuda
    build:
      dockerfile: docker/cuda.Dockerfile
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
