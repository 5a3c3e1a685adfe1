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
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        "$GITHUB_ACTION_PATH/scripts/install-packages.sh" build
        make -s -j"$(nproc)" -C "$GITHUB_ACTION_PATH"
    - shell: bash
      env:
        COMMAND: ${{ inputs.run }}
        REFAUDIT_OPTIONS: ${{ inputs.options }}
        SARIF: ${{ inputs.sarif }}
      run: |
        "$GITHUB_ACTION_PATH/build/refaudit" run --format sarif --output "$SARIF" \
          --format github --output - --format text -- bash -e -c "$COMMAND"
