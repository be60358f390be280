/** A cache that keeps the few entries that were used last. */
export class Recent<Value> {
  private readonly entries = new Map<string, Value>();

  constructor(private readonly size: number) {}

  get(key: string): Value | undefined {
    const value = this.entries.get(key);
    return value === undefined ? undefined : this.set(key, value);
  }

  set(key: string, value: Value): Value {
    // A Map keeps the order of insertion, so its first key is the one that was used longest ago.
    this.entries.delete(key);
    this.entries.set(key, value);
    const [oldest = key] = this.entries.keys();
    if (this.entries.size > this.size) this.entries.delete(oldest);
    return value;
  }

  remember(key: string, make: () => Value): Value {
    return this.get(key) ?? this.set(key, make());
  }

  /** Callers that ask at once share one `make`. A failure is not remembered. */
  async rememberAsync<T>(this: Recent<Promise<T>>, key: string, make: () => Promise<T>): Promise<T> {
    try {
      return await this.remember(key, make);
    } catch (error) {
      this.entries.delete(key);
      throw error;
    }
  }
}
