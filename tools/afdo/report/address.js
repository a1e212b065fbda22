/* What the page shows is in its address, after the #, so that reload, Back and a shared link work.
 *
 * A control only changes the address. `show` then makes the page fit it, however it was reached. */
class Address {
  constructor(show) {
    this.show = show;
    this.gesture = null;
    addEventListener("popstate", () => this.follow());
  }

  follow() {
    this.gesture = null;
    this.show(this.read());
  }

  read() {
    return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  }

  /* An empty value takes its key out. Changes in a row with the same `gesture`, such as the letters
   * of a word, make one step of the history. */
  change(changes, gesture = null) {
    const entries = Object.entries({ ...this.read(), ...changes }).filter(([, value]) => value);
    const hash = String(new URLSearchParams(entries));
    if (hash !== location.hash.slice(1)) {
      const continues = gesture && gesture === this.gesture;
      const url = Object.assign(new URL(location), { hash });
      history[continues ? "replaceState" : "pushState"](null, "", url);
      this.gesture = gesture;
    }
    this.show(this.read());
  }
}
