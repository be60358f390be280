# Temporal on Postgres, its UI, the ledger and workers: docker compose up --wait --scale worker=3
# Temporal has no login here, so every port is published on loopback only. See docs/cluster.md.
name: countersign

x-temporal-job: &temporal-job
  image: temporalio/admin-tools:1.31.0
  entrypoint: [/bin/sh]
  restart: on-failure:5
  volumes:
    - ./docker:/scripts:ro

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    # A worker may hold ten connections and one for each check.
    command: [postgres, -c, max_connections=500]
    environment:
      POSTGRES_USER: countersign
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD}
      POSTGRES_DB: countersign
    ports:
      - 127.0.0.1:${POSTGRES_PORT:-5432}:5432
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP: the server that only initialises the data folder already answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=countersign]
      interval: 2s
      retries: 60

  temporal-schema:
    <<: *temporal-job
    command: [/scripts/temporal-schema.sh]
    environment:
      SQL_PASSWORD: *password
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: countersign
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: config/dynamicconfig/countersign.yaml
    ports:
      - 127.0.0.1:${TEMPORAL_PORT:-7233}:7233
    volumes:
      - ./docker/dynamic-config.yaml:/etc/temporal/config/dynamicconfig/countersign.yaml:ro
    healthcheck:
      test: [CMD, nc, -z, localhost, '7233']
      interval: 2s
      retries: 60
    depends_on:
      temporal-schema: { condition: service_completed_successfully }

  temporal-namespace:
    <<: *temporal-job
    command: [/scripts/temporal-namespace.sh]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    depends_on:
      temporal: { condition: service_healthy }

  temporal-ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports:
      - 127.0.0.1:${TEMPORAL_UI_PORT:-8233}:8080
    depends_on:
      temporal-namespace: { condition: service_completed_successfully }

  # No volume and no published port: its disk is a cache, and any number of it can run.
  worker:
    build: .
    restart: unless-stopped
    init: true
    # A worker takes up to 25 s to finish or hand back its steps.
    stop_grace_period: 30s
    environment:
      COUNTERSIGN_TEMPORAL_ADDRESS: temporal:7233
      COUNTERSIGN_DATABASE_URL: postgres://countersign:${POSTGRES_PASSWORD}@postgres:5432/countersign
      COUNTERSIGN_UI_URL: http://127.0.0.1:${TEMPORAL_UI_PORT:-8233}
      COUNTERSIGN_METRICS_ADDRESS: 0.0.0.0:9464
      # Taken from the shell or from .env, where they are set.
      ANTHROPIC_API_KEY:
      ANTHROPIC_BASE_URL:
      ANTHROPIC_AUTH_TOKEN:
      ANTHROPIC_CUSTOM_HEADERS:
      COUNTERSIGN_PRICES:
      COUNTERSIGN_RECEIPT_KEY:
      COUNTERSIGN_TASK_QUEUE:
      COUNTERSIGN_TRUST_SIGNALS:
      COUNTERSIGN_MAX_AGENTS:
      COUNTERSIGN_MAX_CHECKS:
      COUNTERSIGN_LOG_LEVEL:
    expose: ['9464']
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges:true
      # bubblewrap makes a user namespace, mounts in it and mounts /proc. Docker's defaults forbid each in turn.
      - seccomp:unconfined
      - apparmor:unconfined
      - systempaths=unconfined
    depends_on:
      postgres: { condition: service_healthy }
      temporal-namespace: { condition: service_completed_successfully }

volumes:
  postgres:
