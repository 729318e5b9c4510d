package libretro

var LibraryExt = libraryExt

func (c Core) OnGPU() Core {
	c.gpu = true
	return c
}

func (c Core) Described(info string) Core {
	c.readInfo(info)
	return c
}

func (c *Console) ProcessID() int { return c.child.cmd.Process.Pid }
