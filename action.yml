name: refaudit
description: Run a command, and fail when it leaks or misuses GPU handles
inputs:
  run:
    description: The command, as a shell line
    required: true
  options:
    description: Options as name=value, such as "baseline=leaks.json suppressions=leaks.supp"
    default: ""
  sarif:
    description: Where to write the SARIF report
    default: refaudit.sarif
  archive:
    description: The path of an archive from `make portable`. Without one, refaudit is built, which needs apt
    default: ""
runs:
  using: composite
  steps:
    - shell: bash
      env:
        ARCHIVE: ${{ inputs.archive }}
      run: |
        if [ -n "$ARCHIVE" ]; then
          mkdir -p "$GITHUB_ACTION_PATH/build/unpacked"
          tar -xf "$ARCHIVE" --strip-components=1 -C "$GITHUB_ACTION_PATH/build/unpacked"
          ln -sf unpacked/bin/refaudit "$GITHUB_ACTION_PATH/build/refaudit"
        else
          "$GITHUB_ACTION_PATH/scripts/install-packages.sh" build
          make -j"$(nproc)" -C "$GITHUB_ACTION_PATH"
        fi
    - shell: bash
      env:
        COMMAND: ${{ inputs.run }}
        REFAUDIT_OPTIONS: ${{ inputs.options }}
        SARIF: ${{ inputs.sarif }}
      run: |
        "$GITHUB_ACTION_PATH/build/refaudit" run --format sarif --output "$SARIF" \
          --format github --output - --format text -- bash -e -c "$COMMAND"
