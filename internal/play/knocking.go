package play

// Knocking is the event of a [Join] that waits for somebody in the room to let it in. It has no fields.
const Knocking EventKind = "knocking"
