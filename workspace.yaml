load_from:
  - python_module: evalplatform.definitions
