load_from:
  - python_module:
      module_name: crime_weather.all_definitions
      location_name: crime_weather
