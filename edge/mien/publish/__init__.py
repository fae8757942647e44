"""Where events go: the terminal, JSON Lines and MQTT."""
