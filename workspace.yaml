load_from:
  - python_module:
      module_name: crime_weather.definitions
      location_name: crime_weather
  - python_module:
      module_name: crime_weather.flows.definitions
      location_name: flows
