// `opencode run` prints and stores nothing while it waits out a usage limit. This plugin, which cw loads into its own
// headless turns, prints each wait as one more line of the turn's JSON output.
export const CwRetries = async () => {
  // These settings were meant for opencode's start, not for the commands that the agent runs.
  for (const name of JSON.parse(process.env.CW_START_ONLY ?? "[]")) delete process.env[name]
  return {
    event: async ({ event }) => {
      const { sessionID, status } = event.properties ?? {}
      if (event.type === "session.status" && status?.type === "retry") {
        process.stdout.write(JSON.stringify({ type: "retry", sessionID, status }) + "\n")
      }
    },
  }
}
