package libretro

import (
	"fmt"
	"maps"
	"slices"
	"unsafe"
)

// undeclaredPorts is assumed of a core that says nothing about its controllers.
const undeclaredPorts = 8

type controllerInfo struct {
	types *struct {
		name *byte
		id   uint32
	}
	count uint32
}

type controller struct {
	name string
	id   uint32
}

func (c *core) setControllers(first *controllerInfo) {
	c.controllers = nil
	terminated(first, func(port *controllerInfo) {
		var types []controller
		for _, t := range unsafe.Slice(port.types, port.count) {
			if t.name != nil {
				types = append(types, controller{goString(t.name), t.id})
			}
		}
		c.controllers = append(c.controllers, types)
	})
}

func (c *core) ports() int {
	if c.sides != nil {
		return len(c.sides)
	}
	if n := max(len(c.controllers), c.described); n > 0 {
		return min(n, maxPorts)
	}
	return undeclaredPorts
}

func (c *core) deviceNames() map[int][]string {
	names := map[int][]string{}
	for i, types := range c.controllers {
		for _, t := range types {
			names[i+1] = append(names[i+1], t.name)
		}
	}
	return names
}

// plugIn fills the ports, and describes each given device that the core does not have.
func (c *core) plugIn(given map[int]string) (mistakes []string) {
	// Some cores read no pad until told that one is there.
	ids := slices.Repeat([]uint32{deviceJoypad}, len(c.controllers))
	names := c.deviceNames()
	for _, port := range slices.Sorted(maps.Keys(given)) {
		name, ok := match(names[port], given[port])
		switch {
		case ok:
			ids[port-1] = c.controllers[port-1][slices.Index(names[port], name)].id
		case len(names) == 0:
			mistakes = append(mistakes, fmt.Sprintf("the core %s has no choice of controllers", c.id.Name))
		case names[port] == nil:
			mistakes = append(mistakes, fmt.Sprintf("the core %s has no choice of controller in port %d; its ports are 1 to %d", c.id.Name, port, len(ids)))
		default:
			mistakes = append(mistakes, fmt.Sprintf("the core %s has no controller %q for port %d; it takes %s", c.id.Name, given[port], port, some(names[port])))
		}
	}
	for port, id := range ids {
		c.call(c.api.setDevice, uintptr(port), uintptr(id))
	}
	return mistakes
}
