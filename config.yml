# Tells KNIME where a clone and its Python are. `cabc register-knime` writes this file with the real paths.
# To do it by hand, fill in absolute paths and add to knime.ini: -Dknime.python.extension.config=<this file>
org.cabc.feature_selection:
  src: <path_to_this_repository>
  conda_env_path: <path_to_this_repository>/.pixi/envs/default  # or python_executable: <a virtual environment's python>
  debug_mode: false  # true: load the code afresh for every call, which is slower
