blueprint:
  name: "mien: ask, then nod or shake"
  description: Asks a question, and waits a limited time for a nod to confirm or a shake to cancel.
  domain: automation
  homeassistant:
    min_version: 2024.11.0
  input:
    when:
      name: When to ask
      selector:
        trigger:
    gestures:
      name: The device's Gesture entity
      selector:
        entity:
          filter: {integration: mqtt, domain: event}
    ask:
      name: How to ask
      description: Say the question aloud, say, or flash a light. Only a later answer counts.
      selector:
        action:
    time_limit:
      name: Time to answer
      default: 10
      selector:
        number: {min: 1, max: 300, unit_of_measurement: s}
    confirmed:
      name: After a nod
      selector:
        action:
    cancelled:
      name: After a shake, or no answer
      default: []
      selector:
        action:

mode: single
max_exceeded: silent
triggers: !input when
variables:
  time_limit: !input time_limit
actions:
  - sequence: !input ask
  - variables:
      deadline: "{{ now().timestamp() + time_limit }}"
  - repeat:
      sequence:
        - wait_for_trigger:
            # The entity remembers its last event, which a reconnection must not repeat.
            - trigger: state
              entity_id: !input gestures
              not_from: unavailable
              not_to: [unavailable, unknown]
          timeout: "{{ [deadline - now().timestamp(), 0] | max }}"
        - variables:
            answer: "{{ wait.trigger.to_state.attributes.event_type if wait.trigger else 'late' }}"
        - if: "{{ answer == 'nod' }}"
          then:
            - sequence: !input confirmed
            - stop: Confirmed
        - if: "{{ answer in ['shake', 'late'] }}"
          then:
            - sequence: !input cancelled
            - stop: Cancelled
      while: "{{ true }}"  # other gestures are no answer
