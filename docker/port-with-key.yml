# docker-compose.yml extends this if CROSSLENS_BIND is set. It is a file of its own, because Compose
# asks for every required variable of a file that it reads.
services:
  port:
    ports: ["${CROSSLENS_BIND}:${CROSSLENS_PORT:-8000}:8000"]
    environment:
      CROSSLENS_API_KEYS: ${CROSSLENS_API_KEYS:?CROSSLENS_BIND needs a key. Set CROSSLENS_API_KEYS}
      CROSSLENS_ALLOW_NO_KEY: "false"
