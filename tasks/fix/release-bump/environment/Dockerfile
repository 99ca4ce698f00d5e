FROM docker.io/library/debian:12-slim
WORKDIR /app
COPY repo/ ./
