version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    # Imports point one way, as docs/contributing/architecture.md says. The compiler refuses the rest:
    # cycles, and another owner's internal packages.
    depguard:
      rules:
        # Only the commands use the page.
        page:
          list-mode: lax
          files:
            - "!$test"
            - "${base-path}/cmd/nullmodem/internal/**"
          deny:
            - pkg: github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/page
        # Only they and the page use app.
        app:
          list-mode: lax
          files:
            - "!$test"
            - "${base-path}/cmd/nullmodem/internal/**"
            - "!${base-path}/cmd/nullmodem/internal/page/**"
          deny:
            - pkg: github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/app
        # What play is made of does not use play.
        play:
          list-mode: lax
          files:
            - "!$test"
            - "${base-path}/cmd/nullmodem/internal/**"
            - "!${base-path}/cmd/nullmodem/internal/{page,app}/**"
          deny:
            - pkg: github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play$
        # Play uses only what any game gets from node. The legacy lobby sits beside it.
        beside-play:
          list-mode: lax
          files:
            - "!$test"
            - "${base-path}/cmd/nullmodem/internal/{play,linked}/**"
          deny:
            - pkg: github.com/nullmodem-net/nullmodem/lobbycompat
            - pkg: github.com/nullmodem-net/nullmodem/discovery
            - pkg: github.com/libp2p
        # The network knows nothing of consoles.
        network:
          list-mode: lax
          files:
            - "!$test"
            - "${base-path}/{node,discovery}/**"
          deny:
            - pkg: github.com/nullmodem-net/nullmodem/emu
            - pkg: github.com/nullmodem-net/nullmodem/link
            - pkg: github.com/nullmodem-net/nullmodem/lobbycompat
        # What node is made of does not use node.
        below-node:
          list-mode: lax
          files:
            - "!$test"
            - "${base-path}/node/*/**"
          deny:
            - pkg: github.com/nullmodem-net/nullmodem/node$
        # These know nothing of rooms.
        leaves:
          list-mode: lax
          files:
            - "!$test"
            - "${base-path}/{discovery,emu,link,wire,internal}/**"
            - "!${base-path}/internal/testkit/**"
          deny:
            - pkg: github.com/nullmodem-net/nullmodem/node
            - pkg: github.com/nullmodem-net/nullmodem/lockstep
            - pkg: github.com/nullmodem-net/nullmodem/ordering
            - pkg: github.com/nullmodem-net/nullmodem/lobbycompat
        # Time and messages are passed in to these, so that the simulator can run them.
        no-io:
          list-mode: lax
          files:
            - "!$test"
            - "${base-path}/{link,lockstep,ordering,wire,node/lobby,node/internal/lobbylog,node/internal/matching,node/internal/room}/**"
          allow:
            - github.com/nullmodem-net/nullmodem/lockstep$
            - github.com/nullmodem-net/nullmodem/node/internal/lobbylog$
            - github.com/nullmodem-net/nullmodem/node/lobby$
            - github.com/nullmodem-net/nullmodem/ordering$
            - github.com/nullmodem-net/nullmodem/wire$
          deny:
            - pkg: context
            - pkg: net
            - pkg: os
            - pkg: sync
            - pkg: syscall
            - pkg: github.com/libp2p
            - pkg: github.com/multiformats
            - pkg: github.com/nullmodem-net/nullmodem
    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: this package has no I/O, so pass the time in
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
    rules:
      - linters: [forbidigo]
        path-except: ^(link|lockstep|ordering|wire|node/lobby|node/internal/(lobbylog|matching|room))/
      - linters: [forbidigo]
        path: _test\.go$
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
