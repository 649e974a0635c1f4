# PHOTOS=~/Pictures docker compose up
name: crosslens

services:
  crosslens:
    extends:
      file: docker/port${CROSSLENS_BIND:+-with-key}.yml
      service: port
    build:
      context: .
      dockerfile: docker/cpu.Dockerfile
    command: [serve, /photos]
    user: ${CROSSLENS_USER:-1000:1000}
    env_file:
      - path: .env  # Any other CROSSLENS_ setting.
        required: false
    environment:
      # A bare number has neither the name nor the home that libraries ask for.
      USER: crosslens
      HOME: /tmp
      TZ: ${TZ:-}
      CROSSLENS_PORT: "8000"
      # With these, the log names the address to open and the commands to run.
      CROSSLENS_PUBLISHED_AT: ${CROSSLENS_BIND:-127.0.0.1}:${CROSSLENS_PORT:-8000}
      CROSSLENS_COMPOSE_SERVICE: crosslens
      CROSSLENS_REDIS_URL: redis://redis:6379
      CROSSLENS_READ_KEYS: ${CROSSLENS_READ_KEYS:-}
      CROSSLENS_MODEL: ${CROSSLENS_MODEL:-}
      CROSSLENS_THREADS: ${CROSSLENS_THREADS:-}
    volumes:
      - data:/data
      - models:/models
      - ${PHOTOS:-./photos}:/photos:ro${PHOTOS_PROPAGATION:+,}${PHOTOS_PROPAGATION:-}
    healthcheck:
      test: [CMD, crosslens-ready]
      interval: 15s
      start_period: 20m  # The first start downloads 1.5 GB.
    depends_on:
      redis:
        condition: service_healthy
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    init: true
    restart: unless-stopped
    stop_grace_period: 1m

  redis:
    image: redis:8-alpine
    user: redis
    command: [redis-server, --maxmemory, "${REDIS_MEMORY:-512mb}", --maxmemory-policy, allkeys-lru, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
    restart: unless-stopped

volumes:
  data:
  models:
