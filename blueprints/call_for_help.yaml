blueprint:
  name: "mien: call for help"
  description: >-
    Repeats a call until someone acknowledges it, and warns the carer when the sensor is offline or
    sees no face. Choose the Call gesture on the device's page first.
  domain: automation
  homeassistant:
    min_version: 2024.11.0
  input:
    call:
      name: The device's Call entity
      selector:
        entity:
          filter: {integration: mqtt, domain: sensor, device_class: timestamp}
    face:
      name: The device's Face entity
      selector:
        entity:
          filter: {integration: mqtt, domain: binary_sensor, device_class: occupancy}
    alert:
      name: How to alert the carer
      description: Ring a bell, or send a notification. The text is in {{ message }}.
      selector:
        action:
    acknowledged:
      name: How the carer acknowledges
      description: A button by the bed, say, or a notification's action.
      selector:
        trigger:
    interval:
      name: Time between alerts
      default: 30
      selector:
        number: {min: 1, max: 600, unit_of_measurement: s}
    warn:
      name: How to warn that nobody can call
      description: The text is in {{ message }}.
      selector:
        action:
    patience:
      name: For how long it must be offline or see no face
      default: 60
      selector:
        number: {min: 1, max: 3600, unit_of_measurement: s}

# A warning must neither end a call nor wait for it.
mode: parallel
triggers:
  # Also from unavailable, since a call that was made during an outage comes that way.
  - &call
    trigger: state
    id: call
    entity_id: !input call
    not_to: [unavailable, unknown]
  # Anything but on, so that a device which keeps restarting counts too.
  - trigger: state
    entity_id: !input face
    from: "on"
    for: !input patience
  - trigger: state
    entity_id: !input face
    from: "off"
    to: unavailable
    for: !input patience
  - trigger: homeassistant
    id: start
    event: start
variables:
  call: !input call
  face: !input face
  device: "{{ device_attr(face, 'name_by_user') or device_attr(face, 'name') }}"
actions:
  - if: "{{ trigger.id == 'call' or (trigger.id == 'start' and has_value(call)) }}"
    then:
      - variables:
          message: "{{ device }} calls for help."
      - repeat:
          sequence:
            - sequence: !input alert
              continue_on_error: true
            # A newer call ends this run too, and its own run takes over.
            - wait_for_trigger:
                - triggers: !input acknowledged
                - *call
              timeout: !input interval
            - if: "{{ wait.trigger is not none }}"
              then:
                - stop: Acknowledged
          while: "{{ true }}"
  - if: "{{ trigger.id == 'start' }}"
    then:
      - wait_template: "{{ is_state(face, 'on') }}"
        timeout: !input patience
      - condition: "{{ not wait.completed }}"
  - condition: "{{ not is_state(face, 'on') }}"
  - variables:
      message: >-
        {{ device }} {{ 'sees no face' if is_state(face, 'off') else 'is offline' }}, so nobody can call.
  - sequence: !input warn
