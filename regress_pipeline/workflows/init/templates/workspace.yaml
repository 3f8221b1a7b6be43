load_from:
  - python_module:
      module_name: regress_pipeline.definitions
      location_name: regress
