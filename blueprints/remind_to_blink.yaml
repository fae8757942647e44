blueprint:
  name: "mien: remind to blink"
  description: Reminds someone who has been staring, as at a screen, to blink.
  domain: automation
  homeassistant:
    min_version: 2024.11.0
  input:
    blink_rate:
      name: The device's Blink rate entity
      selector:
        entity:
          filter: {integration: mqtt, domain: sensor}
    asleep:
      name: The device's Asleep entity
      selector:
        entity:
          filter: {integration: mqtt, domain: binary_sensor}
    remind:
      name: How to remind
      description: Send a notification, say, or flash a light.
      selector:
        action:
    least:
      name: Blinks a minute, under which it reminds
      default: 8
      selector:
        number: {min: 1, max: 30}
    time:
      name: For how long they must be fewer
      description: The rate is of the last minute, so leave time for it to recover after a sleep.
      default: 180
      selector:
        number: {min: 1, max: 3600, unit_of_measurement: s}
    pause:
      name: Pause before the next reminder
      default: 600
      selector:
        number: {min: 1, max: 7200, unit_of_measurement: s}

mode: single
max_exceeded: silent
trigger_variables:
  blink_rate: !input blink_rate
  asleep: !input asleep
  least: !input least
triggers:
  - trigger: template
    value_template: &staring >-
      {{ states(blink_rate) | int(least) < least and is_state(asleep, 'off') }}
    for: !input time
actions:
  - repeat:
      while: *staring
      sequence:
        - sequence: !input remind
        - delay: !input pause
