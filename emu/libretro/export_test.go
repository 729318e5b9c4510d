package libretro

var LibraryExt = libraryExt

func (c *Console) ProcessID() int { return c.child.cmd.Process.Pid }
