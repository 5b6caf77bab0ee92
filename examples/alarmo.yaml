# For Home Assistant's configuration.yaml. In Alarmo, add this sensor and binary_sensor.lab_motion.
# Alarmo takes an unavailable sensor as safe; this one turns on instead, and also when a zone is unknown.
template:
  - binary_sensor:
      - name: Lab trouble
        unique_id: lab_trouble
        device_class: tamper
        state: >
          {{ not is_state('binary_sensor.lab_tamper', 'off')
             or not has_value('binary_sensor.lab_motion')
             or states.binary_sensor
                | selectattr('entity_id', 'match', 'binary_sensor.lab_zone_.+_occupancy$')
                | selectattr('state', 'eq', 'unknown') | list | count > 0 }}
        # Long enough for a restart of the daemon.
        delay_on: 10
