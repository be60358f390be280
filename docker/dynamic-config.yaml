# The default throttle makes a loop nearly five times slower.
history.transferProcessorMaxPollRPS:
  - value: 1000
system.enableActivityEagerExecution:
  - value: true
frontend.enableServerVersionCheck:
  - value: false
