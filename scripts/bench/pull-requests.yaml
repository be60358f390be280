# Cases for `rubric test code --cases`: 17 public pull requests, from the set of alibaba/aacr-bench (Apache-2.0).
# The defects are model-labelled. docs/benchmarks.md says how.
cases:
  - name: gofr-1325
    repo: https://github.com/gofr-dev/gofr
    base: 567a9ca6e318ed76523533cdfc47c6199f1e5ac6
    draft: b9cdcbb2b9fc78499d15d51ffbb7c861592b0efe
    expect: fail
    defects:
      - { name: 'Absent metadata is serialized as null', file: pkg/gofr/http/responder.go }
      - { name: 'File or Raw inside Response gets JSON-wrapped', file: pkg/gofr/http/responder.go }
      - { name: 'Error with data-less Response returns 206', file: pkg/gofr/http/responder.go }
  - name: gofr-1395
    repo: https://github.com/gofr-dev/gofr
    base: ca741320534061d5e4550931949e27543b6c69bf
    draft: 2c0c0997cad66a1ee1e47f95db6a830394157c00
    expect: fail
    defects:
      - { name: 'Deleted sftp module files break the build', file: pkg/gofr/datasource/file/sftp/go.mod }
      - { name: 'Random HTTP port breaks the /trace case', file: examples/http-server/main_test.go }
      - { name: 'Duplicate testutil import in cron example test', file: examples/using-cron-jobs/main_test.go }
      - { name: 'Errors and Health tests dial ports with no server', file: examples/http-server/main_test.go }
      - { name: 'WebSocket test dials before the server listens', file: pkg/gofr/context_test.go }
      - { name: 'Removed strconv import breaks pkg/gofr tests', file: pkg/gofr/external_db_test.go }
  - name: cline-5177
    repo: https://github.com/cline/cline
    base: a1bf1f95a30ca95581d9811488636aec42dd2f80
    draft: 419534ccd4241fc11827741eb0d76ba0c9d21277
    expect: fail
    defects:
      - { name: 'Hash lands on a later checkpoint row', file: src/core/task/index.ts }
      - { name: 'Background commits collide in the shadow repository', file: src/core/task/index.ts }
      - { name: 'Failed commit is unhandled and leaves phantom checkpoint', file: src/core/task/index.ts }
      - { name: 'Cancel or restore during commit loses the checkpoint', file: src/core/task/index.ts }
      - { name: 'Checkpoint absorbs the following edit or command', file: src/core/task/index.ts }
  - name: cline-5524
    repo: https://github.com/cline/cline
    base: 9dc021a881852866d3ef5c9636b929a9e1b68f22
    draft: ca7f02b8cf8cd36d832a63e1c9ad892356c7df66
    expect: fail
    defects:
      - {
          name: 'Converters use ulid field missing from protos',
          file: src/shared/proto-conversions/models/api-configuration-conversion.ts,
        }
  - name: cline-1808
    repo: https://github.com/cline/cline
    base: 283d7d6928755ce5f62827e25c437a7a77964549
    draft: cb4d5c90460885942cbbae0298b95f4ee5682086
    expect: fail
    defects:
      - { name: 'Shared Foundry endpoint still gets the Azure client', file: src/api/providers/openai.ts }
      - { name: 'Azure OpenAI URLs containing deepseek lose Azure client', file: src/api/providers/openai.ts }
      - { name: "Case-sensitive R1 check misses Azure's DeepSeek-R1 id", file: src/api/providers/openai.ts }
  - name: browser-use-857
    repo: https://github.com/browser-use/browser-use
    base: 01abdc414b4bea9da34d10c2fb5383c870396f50
    draft: aab7b3bb54e2b15ee3b32ad7de74c91fc8b22f52
    expect: fail
    defects:
      - { name: 'Isolated evaluate hides script-attached click handlers', file: browser_use/dom/service.py }
      - { name: 'Closed shadow root contents vanish from DOM tree', file: browser_use/browser/context.py }
      - { name: 'Hardcoded chrome channel breaks the built-in launch', file: browser_use/browser/browser.py }
      - { name: "Agent overwrites the context's explicit disable_security", file: browser_use/agent/service.py }
      - { name: 'Headed pages locked to a 1280x720 viewport', file: browser_use/browser/context.py }
      - { name: "execute_javascript cannot see the page's globals", file: browser_use/browser/context.py }
      - { name: 'Firefox and WebKit run on Chromium-only Patchright', file: browser_use/browser/browser.py }
  - name: browser-use-3172
    repo: https://github.com/browser-use/browser-use
    base: e85a547378b236c9788802d28e816f10940a7e53
    draft: 72f1585f9add5b72e829eaee3b5bff684e0b08d3
    expect: fail
    defects:
      - { name: "Caller's thinking budget replaced by hard-coded -1", file: browser_use/llm/google/chat.py }
      - { name: 'Default sends thinking config to non-thinking models', file: browser_use/llm/google/chat.py }
      - { name: 'Retry loop removed, SDK retry never enabled', file: browser_use/llm/google/chat.py }
  - name: svelte-16232
    repo: https://github.com/sveltejs/svelte
    base: 2af7ba21563f1b7f011ffa9f0c08e4acb473eef3
    draft: 44bec4c8b172a47ff300f754463555bbb694bb05
    expect: fail
    defects:
      - {
          name: 'Components using $: are treated as maybe-runes',
          file: packages/svelte/src/compiler/phases/2-analyze/index.js,
        }
      - {
          name: 'Iterator helper crashes compiler on Node 18 and 20',
          file: packages/svelte/src/compiler/phases/2-analyze/index.js,
        }
      - {
          name: 'Stale purity snapshot fails the snapshot suite',
          file: packages/svelte/tests/snapshot/samples/purity/_expected/client/index.svelte.js,
        }
  - name: gemini-cli-4828
    repo: https://github.com/google-gemini/gemini-cli
    base: 273e74c09da89492d16fc076cfbff4d043eafa4c
    draft: 77ea28a234023019ddda3f4a5f7a81b3514d3eb8
    expect: fail
    defects:
      - { name: "Only a prompt's first message is submitted", file: packages/cli/src/ui/commands/promptCommands.ts }
      - { name: 'Prompt-only server reported as failed and disconnected', file: packages/core/src/tools/mcp-client.ts }
      - { name: 'Prompt text is JSON-escaped before submission', file: packages/cli/src/ui/commands/promptCommands.ts }
      - {
          name: '/mcp drops the auth hint for unauthenticated servers',
          file: packages/cli/src/ui/commands/mcpCommand.ts,
        }
      - {
          name: 'Server prompt replaces a same-named built-in command',
          file: packages/cli/src/services/BuiltinCommandLoader.ts,
        }
      - { name: 'Prompts found by auth or refresh cannot be run', file: packages/cli/src/ui/commands/promptCommands.ts }
  - name: gemini-cli-8797
    repo: https://github.com/google-gemini/gemini-cli
    base: 0534ca74d4e67b00ed51e9f8bf568efc3ecaf834
    draft: d64b61ef89f01ecdc0e095a995d47522245a0065
    expect: fail
    defects:
      - {
          name: 'Saved Windows rules stop matching after upgrade',
          file: packages/cli/src/config/extensions/extensionEnablement.ts,
        }
      - {
          name: 'System scope accepted and applied as user scope',
          file: packages/cli/src/commands/extensions/disable.ts,
        }
  - name: gemini-cli-4163
    repo: https://github.com/google-gemini/gemini-cli
    base: 7ffe8038efaa5bf263a2a933819bcd4badd37dc2
    draft: e7ed0a410ae510cda8b53ea20f3d758bd90a0f00
    expect: pass
  - name: gemini-cli-5793
    repo: https://github.com/google-gemini/gemini-cli
    base: 0d65baf9283138da56cdf08b00058ab3cf8cbaf9
    draft: 4c150ab4befb2a727b493d732d8d3d01f388e492
    expect: fail
    defects:
      - { name: 'ACP mode loses shell, edit and write tools', file: packages/cli/src/config/config.ts }
      - { name: 'Existing mergeExcludeTools tests fail without a TTY', file: packages/cli/src/config/config.test.ts }
      - { name: 'Config still initialized twice in non-interactive mode', file: packages/cli/src/nonInteractiveCli.ts }
  - name: waveterm-1793
    repo: https://github.com/wavetermdev/waveterm
    base: 900f4a3ff7574246b188a716f55afe65694d5c40
    draft: 90a57d552d15f1b2a4d92cdfc3a4308efcf5c57b
    expect: fail
    defects:
      - { name: 'SSH blocks ignore cmd:nowsh', file: pkg/blockcontroller/blockcontroller.go }
      - { name: 'Local cmd:nowsh blocks ignore the configured shell', file: pkg/blockcontroller/blockcontroller.go }
      - { name: 'Command blocks lose their environment and JWT', file: pkg/shellexec/shellexec.go }
      - { name: 'Init script chosen without regard to conn:shellpath', file: pkg/blockcontroller/blockcontroller.go }
      - { name: 'WSL shells cannot redeem the swap token', file: pkg/shellexec/shellexec.go }
  - name: waveterm-1755
    repo: https://github.com/wavetermdev/waveterm
    base: 07d07472db28fc6f4e3cd5cf71305cd9cffc0cef
    draft: 61b0fb4baec87c6fa91bdeadc43fab75fd29eb61
    expect: fail
    defects:
      - { name: 'PowerShell passes an array to Invoke-Expression', file: pkg/util/shellutil/shellutil.go }
      - { name: 'Remote commands and other shells lose WAVETERM_JWT', file: pkg/shellexec/shellexec.go }
      - {
          name: 'Exec error races the not-installed line on first install',
          file: pkg/remote/conncontroller/conncontroller.go,
        }
      - { name: 'PowerShell swap script assigns unquoted bare words', file: pkg/util/shellutil/tokenswap.go }
  - name: waveterm-1998
    repo: https://github.com/wavetermdev/waveterm
    base: ce9775c00c36ba290c7a6f5134c0ff7759def6eb
    draft: 4b7637fb17fb0f937d67f12a63f3f370a3343117
    expect: fail
    defects:
      - { name: 'Recursive S3 delete exceeds the 1000-key limit', file: pkg/remote/fileshare/s3fs/s3fs.go }
      - { name: 'Copying a whole bucket silently copies nothing', file: pkg/remote/fileshare/fsutil/fsutil.go }
      - { name: 'Directories are moved without the recursive flag', file: pkg/remote/fileshare/fileshare.go }
      - { name: 'File copied to newdir/ becomes object newdir', file: pkg/remote/fileshare/fsutil/fsutil.go }
      - { name: 'S3 bucket root listing loses its parent entry', file: pkg/remote/fileshare/fsutil/fsutil.go }
      - { name: 'Renaming an S3 folder with a marker fails', file: frontend/app/view/preview/directorypreview.tsx }
      - { name: 'Forced copy from missing source deletes the destination', file: pkg/remote/fileshare/fsutil/fsutil.go }
      - { name: 'Forced copy onto itself deletes the only copy', file: pkg/remote/fileshare/fsutil/fsutil.go }
      - { name: 'Wavefile copy fails, and force destroys the target', file: pkg/remote/fileshare/wavefs/wavefs.go }
      - {
          name: 'Copying contents to bucket root writes slash-prefixed keys',
          file: pkg/remote/fileshare/fsutil/fsutil.go,
        }
      - {
          name: 'Directory copy into wavefile root overwrites without force',
          file: pkg/remote/fileshare/fsutil/fsutil.go,
        }
  - name: ollama-8938
    repo: https://github.com/ollama/ollama
    base: ed443a03930a10bec6182c55091f0880baa1e620
    draft: c2d08dd67a9bcf15e52a2f15b1fad888afffcd32
    expect: pass
  - name: checkmate-2883
    repo: https://github.com/bluewave-labs/Checkmate
    base: 841251d09eb6d512cf27806b5ed089a9ce873b68
    draft: 32b54ddf11ea27b8ed85d2139fe38e0dcb7f3d43
    expect: fail
    defects:
      - { name: 'Text matchers run on a parsed JSON object', file: server/src/service/infrastructure/networkService.js }
      - { name: 'Unset match method always reports down', file: server/src/service/infrastructure/networkService.js }
      - {
          name: 'jsonPath ignored when an expected value is set',
          file: server/src/service/infrastructure/networkService.js,
        }
      - {
          name: 'Exact container name reported down on ID-prefix overlap',
          file: server/src/service/infrastructure/networkService.js,
        }
      - {
          name: 'Missing-container check lacks responseTime, blanking status bars',
          file: server/src/service/infrastructure/networkService.js,
        }
