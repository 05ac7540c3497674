# The service on PostgreSQL. Put the variables in a file called .env, and run: docker compose up
services:
  speedstats:
    build: .
    restart: unless-stopped
    environment:
      SPEEDSTATS_REPOS: ${SPEEDSTATS_REPOS:?OWNER/NAME of each repository, with spaces between}
      SPEEDSTATS_WEBHOOK_SECRET: ${SPEEDSTATS_WEBHOOK_SECRET:?the secret of the webhook}
      SPEEDSTATS_API_TOKEN: ${SPEEDSTATS_API_TOKEN:-}
      SPEEDSTATS_DASHBOARD_TOKEN: ${SPEEDSTATS_DASHBOARD_TOKEN:-}
      SPEEDSTATS_UPLOAD_TOKEN: ${SPEEDSTATS_UPLOAD_TOKEN:-}
      SPEEDSTATS_URL: ${SPEEDSTATS_URL:-}
      SPEEDSTATS_NAME: ${SPEEDSTATS_NAME:-}
      SPEEDSTATS_TRUSTED_BOTS: ${SPEEDSTATS_TRUSTED_BOTS:-}
      SPEEDSTATS_TORCH_CPU_INDEX: ${SPEEDSTATS_TORCH_CPU_INDEX:-}
      SPEEDSTATS_DB: postgresql://speedstats@database/speedstats
      PGPASSWORD: ${POSTGRES_PASSWORD:?any long password}
      # Set either the token, or the App's id and the path of its key on this machine.
      GITHUB_TOKEN: ${GITHUB_TOKEN:-}
      GITHUB_APP_ID: ${GITHUB_APP_ID:-}
      GITHUB_APP_KEY_FILE: ${GITHUB_APP_KEY_FILE:+/data/app-key.pem}
      GITHUB_API_URL: ${GITHUB_API_URL:-https://api.github.com}
    ports: ["127.0.0.1:8750:8750"]
    shm_size: 2gb # Data loaders pass their batches through it.
    volumes:
      - data:/data
      # No job can enter /data, so the key's own permissions do not matter.
      - type: bind
        source: ${GITHUB_APP_KEY_FILE:-/dev/null}
        target: /data/app-key.pem
        read_only: true
    depends_on:
      database: { condition: service_healthy }
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: speedstats
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?any long password}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=speedstats]
      interval: 5s
volumes:
  data:
  database:
