blueprint:
  name: "mien: pause when not watching"
  description: Pauses a player when the viewer falls asleep or looks away. Put the camera by the screen.
  domain: automation
  homeassistant:
    min_version: 2024.11.0
  input:
    player:
      name: Player
      selector:
        entity:
          filter: {domain: media_player}
    asleep:
      name: The device's Asleep entity
      selector: &state
        entity:
          filter: {integration: mqtt, domain: binary_sensor}
    facing:
      name: The device's Facing entity
      selector: *state
    camera:
      name: The device's Camera state entity
      selector:
        entity:
          filter: {integration: mqtt, domain: sensor}
    when_away:
      name: Also pause when the viewer looks away or leaves
      default: true
      selector:
        boolean:
    away_time:
      name: For how long they must be away
      default: 5
      selector:
        number: {min: 1, max: 600, unit_of_measurement: s}
    resume_within:
      name: Play on if they are back within
      description: 0 never plays on. Nor does waking up.
      default: 600
      selector:
        number: {min: 0, max: 7200, unit_of_measurement: s}

mode: single
max_exceeded: silent
triggers:
  # From one known state to the other, so that a reconnection pauses nothing.
  - trigger: state
    id: asleep
    entity_id: !input asleep
    from: "off"
    to: "on"
  - trigger: state
    enabled: !input when_away
    entity_id: !input facing
    from: "on"
    to: "off"
    for: !input away_time
variables:
  player: !input player
  asleep: !input asleep
  facing: !input facing
  camera: !input camera
conditions: "{{ is_state(player, 'playing') and is_state(camera, 'streaming') }}"
actions:
  - action: media_player.media_pause
    target:
      entity_id: !input player
  - condition: "{{ trigger.id != 'asleep' }}"
  - wait_template: "{{ not is_state(player, 'playing') }}"
    timeout: 10
    continue_on_timeout: false
  - wait_template: >-
      {{ is_state(facing, 'on') or is_state(asleep, 'on') or not is_state(player, 'paused') }}
    timeout: !input resume_within
    continue_on_timeout: false
  - condition: "{{ is_state(player, 'paused') and is_state(asleep, 'off') }}"
  - action: media_player.media_play
    target:
      entity_id: !input player
