package libretro

var LibraryExt, UsualDirs = libraryExt, usualDirs

func (c Core) OnGPU() Core {
	c.gpu = true
	return c
}

func (c *Console) ProcessID() int { return c.child.cmd.Process.Pid }
