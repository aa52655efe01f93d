/**
 * What is in progress, in no order. A `Set` that every request joins and leaves keeps finished requests
 * reachable from its old tables until a full collection, and that took a third of the CPU over stdio.
 */
export class ActiveSet<Member> {
  private readonly seats: { readonly member: Member; index: number }[] = [];

  get size(): number {
    return this.seats.length;
  }

  /** Returns what removes the member again. Call that once. */
  add(member: Member): () => void {
    const seat = { member, index: this.seats.length };
    this.seats.push(seat);
    return () => {
      const last = this.seats.pop()!;
      if (last !== seat) this.seats[(last.index = seat.index)] = last;
    };
  }

  values(): Member[] {
    return this.seats.map(({ member }) => member);
  }
}
