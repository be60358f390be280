name: Countersign
description: Reviews a pull request under its target's rubric. With no key, it runs the gate alone.
inputs:
  anthropic-api-key:
    description: The reviewer's key. Without it, the gate runs alone.
  github-token:
    description: Reads the pull request, and posts the review.
    default: ${{ github.token }}
  signers:
    description: A file of keys on the target branch. With it, a pull request has to bring a receipt, and is not reviewed.
runs:
  using: composite
  steps:
    - name: Note the project's tools
      id: project
      shell: bash
      run: echo "path=$PATH" >> "$GITHUB_OUTPUT"
    - uses: actions/setup-node@v7
      with:
        node-version: 24
        # The default would go by the pull request's package.json.
        package-manager-cache: false
    - name: Build Countersign
      shell: bash
      run: node "$GITHUB_ACTION_PATH/scripts/ready.mjs"
    - name: Set up the sandbox
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/sandbox.sh"
    - name: Judge the change
      shell: bash
      env:
        INPUT_KEY: ${{ inputs.anthropic-api-key }}
        INPUT_TOKEN: ${{ inputs.github-token }}
        INPUT_SIGNERS: ${{ inputs.signers }}
        PROJECT_PATH: ${{ steps.project.outputs.path }}
      run: node "$GITHUB_ACTION_PATH/dist/action/main.js"
