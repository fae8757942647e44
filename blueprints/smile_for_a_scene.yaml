blueprint:
  name: "mien: smile for a scene"
  description: Turns a scene on when someone smiles.
  domain: automation
  homeassistant:
    min_version: 2024.11.0
  input:
    expressions:
      name: The device's Expression entity
      selector:
        entity:
          filter: {integration: mqtt, domain: event}
    scene:
      name: Scene
      selector:
        entity:
          filter: {domain: scene}
    expression:
      name: Expression
      default: happiness
      selector:
        select:
          options: [happiness, surprise, anger, disgust, fear, sadness]
    pause:
      name: Pause before it can happen again
      default: 60
      selector:
        number: {min: 0, max: 3600, unit_of_measurement: s}

mode: single
max_exceeded: silent
triggers:
  # The entity remembers its last event, which a reconnection must not repeat.
  - trigger: state
    entity_id: !input expressions
    not_from: unavailable
    not_to: [unavailable, unknown]
variables:
  expression: !input expression
conditions: "{{ trigger.to_state.attributes.event_type == expression }}"
actions:
  - action: scene.turn_on
    target:
      entity_id: !input scene
  - delay: !input pause
