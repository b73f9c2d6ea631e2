# Gives the agents Python and uv. Use it on top of docker-compose.yml: see docs/compose.md.
services:
  agent:
    build:
      target: python
      args:
        # Left to the Dockerfile unless it is set.
        - TROUPE_UV_IMAGE
    volumes:
      # Outlives the container, so that a new agent downloads no package or interpreter again.
      - uv:/var/cache/uv

volumes:
  uv:
