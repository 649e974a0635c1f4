# Two replicas and two workers, on PostgreSQL, S3 (SeaweedFS) and Redis. See docs/cluster.md.
name: crosslens-cluster

x-node: &node
  build:
    context: .
    dockerfile: docker/cpu.Dockerfile
    args:
      EXTRAS: "[cluster]"
  env_file:
    - path: .env  # Any other CROSSLENS_ setting, such as CROSSLENS_MILVUS_URI.
      required: false
  environment:
    CROSSLENS_PORT: "8000"
    CROSSLENS_API_KEYS: ${CROSSLENS_API_KEYS:?Set CROSSLENS_API_KEYS}
    CROSSLENS_DATABASE_URL: postgresql://crosslens:${STORAGE_PASSWORD:?Set STORAGE_PASSWORD to letters and digits}@postgresql/crosslens
    CROSSLENS_FILES_URL: s3://crosslens
    CROSSLENS_REDIS_URL: redis://redis:6379
    CROSSLENS_UPGRADE_BACKUP_DIR: /models/before-upgrade  # A node's own folder goes with it.
    AWS_ENDPOINT_URL: http://s3:8333
    AWS_ACCESS_KEY_ID: crosslens
    AWS_SECRET_ACCESS_KEY: ${STORAGE_PASSWORD}
    AWS_DEFAULT_REGION: us-east-1
  volumes:
    - models:/models
  depends_on:
    postgresql: {condition: service_healthy}
    redis: {condition: service_healthy}
    bucket: {condition: service_completed_successfully}
  deploy:
    replicas: 2
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  restart: unless-stopped
  stop_grace_period: 1m

services:
  replica:
    <<: *node

  worker:
    <<: *node
    command: [worker]
    healthcheck:
      disable: true  # It has no port. The queue notices one that goes silent.

  proxy:
    image: caddy:2-alpine
    configs:
      - {source: proxy, target: /etc/caddy/Caddyfile}
    ports: ["${CROSSLENS_BIND:-0.0.0.0}:${CROSSLENS_PORT:-8000}:8000"]
    restart: unless-stopped

  postgresql:
    image: postgres:18
    environment:
      POSTGRES_USER: crosslens
      POSTGRES_PASSWORD: ${STORAGE_PASSWORD}
    shm_size: 1gb  # Parallel queries fail in Docker's 64 MB.
    command: [postgres, -c, max_connections=300]
    volumes:
      - catalogue:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, crosslens]
      interval: 5s
    restart: unless-stopped

  s3:
    image: chrislusf/seaweedfs:4.18
    command: [server, -s3, -dir=/data, -ip=s3, -ip.bind=0.0.0.0, -master.telemetry=false, -volume.max=0]
    environment:
      AWS_ACCESS_KEY_ID: crosslens
      AWS_SECRET_ACCESS_KEY: ${STORAGE_PASSWORD}
    volumes:
      - files:/data
    restart: unless-stopped

  bucket:
    <<: *node
    entrypoint: [python, -c, "import boto3; s3 = boto3.resource('s3'); b = s3.Bucket('crosslens'); b.creation_date or b.create()"]
    depends_on: [s3]
    deploy:
      replicas: 1
    restart: on-failure

  redis:
    extends: {file: docker-compose.yml, service: redis}

configs:
  proxy:
    content: |
      :8000
      reverse_proxy {
        dynamic a replica 8000 {
          refresh 5s
        }
        lb_try_duration 10s
      }

volumes:
  catalogue:
  files:
  models:
