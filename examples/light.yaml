# For Home Assistant's configuration.yaml: a light that follows the zone "desk".
# One run lasts one visit. So a zone that is unknown or unavailable for a while, and comes back as it was,
# leaves the light as it is, even if you have switched it by hand.
automation desk:
  - alias: Desk light follows its zone
    mode: single
    max_exceeded: silent
    triggers:
      - trigger: state
        entity_id: binary_sensor.lab_zone_desk_occupancy
        to: "on"
    actions:
      - action: light.turn_on
        target:
          entity_id: light.desk
      - wait_template: "{{ is_state('binary_sensor.lab_zone_desk_occupancy', 'off') }}"
      - action: light.turn_off
        target:
          entity_id: light.desk
