# For Home Assistant's configuration.yaml: a light that follows the zone "desk".
# While the zone is unknown or unavailable, the light stays as it is.
automation desk:
  - alias: Desk light follows its zone
    triggers:
      - trigger: state
        entity_id: binary_sensor.lab_zone_desk_occupancy
        to: ["on", "off"]
    actions:
      - action: "light.turn_{{ trigger.to_state.state }}"
        target:
          entity_id: light.desk
