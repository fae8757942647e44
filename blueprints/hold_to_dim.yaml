blueprint:
  name: "mien: hold to dim"
  description: Brightens a light while one move is held, and dims it while another is.
  domain: automation
  homeassistant:
    min_version: 2024.11.0
  input:
    held:
      name: The device's Held entity
      selector:
        entity:
          filter: {integration: mqtt, domain: binary_sensor}
    light:
      name: Light
      selector:
        target:
          entity: {domain: light}
    brighter:
      name: Move that brightens
      description: Choose one, or type the name of a taught move.
      default: tilt_left
      selector: &moves
        select:
          custom_value: true
          options: [tilt_left, tilt_right, turn_left, turn_right, look_up, look_down, lean_in,
                    lean_out, wink_left, wink_right, brow_raise, mouth_open]
    dimmer:
      name: Move that dims
      default: tilt_right
      selector: *moves
    step:
      name: Step, taken about three times a second
      default: 5
      selector:
        number: {min: 1, max: 50, unit_of_measurement: "%"}

mode: restart
triggers:
  - trigger: state
    entity_id: !input held
    attribute: held
variables:
  entity: !input held
  brighter: !input brighter
  dimmer: !input dimmer
  step: !input step
  moves: "{{ state_attr(entity, 'held') or [] }}"
  change: "{{ step * ((brighter in moves) - (dimmer in moves)) }}"
actions:
  - repeat:
      # The count ends a hold that is never released.
      while: "{{ change != 0 and is_state(entity, 'on') and (repeat.index - 1) * step < 100 }}"
      sequence:
        - action: light.turn_on
          target: !input light
          data:
            brightness_step_pct: "{{ change }}"
        - delay: 0.3
