# Name the camera and the broker in mien.toml, and their passwords in .env. Then:
#   docker compose up --build --detach
name: mien
services:
  mien:
    build:
      context: ..
      dockerfile: container/Dockerfile
    restart: unless-stopped
    # So that the set-up page's link has this machine's address, and localhost is this machine.
    network_mode: host
    environment:
      - MIEN_CAMERA_PASSWORD
      - MIEN_MQTT_PASSWORD
    volumes:
      - ./mien.toml:/etc/mien/mien.toml:ro
      - state:/var/lib/mien
      - /run/avahi-daemon:/run/avahi-daemon:ro # this machine's Avahi looks up .local names
    tmpfs:
      - /tmp
      - /run/mien:mode=1777
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ulimits:
      core: 0 # a core dump holds pictures
    logging:
      driver: json-file
      options: {max-size: 1m, max-file: "2"}
volumes:
  state:
