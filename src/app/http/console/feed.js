/** Data that panels show. It loads at once, again on `reload`, and every `everyMs` while the tab
 * can be seen, until `signal` ends it. Gives "change" when `data`, `error` or `isBusy` changes.
 * A failure leaves the last `data` in place. */
export class Feed extends EventTarget {
  data;
  error = null;
  isBusy = false;
  #load;
  #signal;
  #everyMs;
  #attempt;
  #timer;

  constructor(load, signal, everyMs = 0) {
    super();
    this.#load = load;
    this.#signal = signal;
    this.#everyMs = everyMs;
    this.reload();
  }

  /** Drops a load that is under way, so an answer never overtakes a newer one. */
  reload() {
    this.isBusy = true;
    this.dispatchEvent(new Event("change"));
    return this.#fetch();
  }

  /** Loads in the background, unless a load is under way. Says whether it did. */
  refresh() {
    if (this.#attempt) return false;
    this.#fetch();
    return true;
  }

  async #fetch() {
    clearTimeout(this.#timer);
    this.#attempt?.abort();
    this.#attempt = new AbortController();
    const signal = AbortSignal.any([this.#signal, this.#attempt.signal]);
    const outcome = await this.#load(signal).then(
      (data) => ({ data, error: null }),
      (error) => ({ error }),
    );
    if (signal.aborted) return;
    this.#attempt = null;
    Object.assign(this, outcome, { isBusy: false });
    this.dispatchEvent(new Event("change"));
    if (this.#everyMs > 0) this.#schedule();
  }

  #schedule() {
    if (this.#signal.aborted) return;
    this.#timer = setTimeout(
      () => (document.hidden ? this.#schedule() : this.#fetch()),
      this.#everyMs,
    );
  }
}

export const OFTEN_MS = 5000;
export const SELDOM_MS = 60000;
