// The server keeps a panel for each tab id. A reload has the id it had, and a new tab has that of the last one closed.

export async function claimTabId() {
  const candidates = [sessionStorage.tabId, localStorage.closedTabId, crypto.randomUUID()];
  for (const id of candidates) {
    if (id && (await lockUntilPageEnds(id))) {
      sessionStorage.tabId = id;
      addEventListener("pagehide", () => (localStorage.closedTabId = id));
      return id;
    }
  }
}

// A duplicated tab has a copy of sessionStorage. Only the lock shows that its id is in use.
function lockUntilPageEnds(id) {
  return new Promise((resolve) => {
    navigator.locks.request(id, { ifAvailable: true }, (lock) => {
      resolve(Boolean(lock));
      return lock && new Promise(() => {});
    });
  });
}
