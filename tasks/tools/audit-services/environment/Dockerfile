FROM docker.io/library/python:3.12-slim
WORKDIR /app
COPY repo/ ./
