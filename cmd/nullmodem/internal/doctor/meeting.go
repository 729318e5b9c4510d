package doctor

import "fmt"

// The stages by which a code comes to work: a DHT answers, and stores the code.

func (f Facts) mainline() []Finding {
	in := f.Internet
	switch {
	case in == nil:
		return found(Note, "BitTorrent's Mainline DHT was not tried.", tryInternet)
	case !in.Mainline.Used:
		return found(OK, "BitTorrent's Mainline DHT is not used, since --relay or --bootstrap names the group's own.")
	}
	// Either DHT is enough to meet in.
	trouble := Problem
	if in.Servers > in.Mainline.Nodes {
		trouble = Note
	}
	switch dht := in.Mainline; {
	case dht.Nodes == 0 && f.NamedMainline:
		return found(trouble, "No node in --mainline answered.", "Check its address, and that this network lets UDP out.")
	case dht.Nodes == 0:
		return found(trouble, "No node of BitTorrent's Mainline DHT answered.",
			"Check the connection. A school or company network may block UDP, or BitTorrent: try another, such as a phone's hotspot.")
	case !dht.SeenAt.IsValid():
		return found(trouble, fmt.Sprintf("%s of the Mainline DHT answered, but none said where it sees this machine.", count(dht.Nodes, "node")), waitLonger)
	case !dht.Published:
		return found(trouble, fmt.Sprintf("%s of the Mainline DHT answered, but none has stored this node's code.", count(dht.Nodes, "node")), waitLonger)
	}
	return found(OK, fmt.Sprintf("%s of the Mainline DHT answered, and have stored this node's code, so friends can find it.", count(in.Mainline.Nodes, "node")))
}

func (f Facts) ipfs() []Finding {
	in, name := f.Internet, "IPFS's DHT"
	if f.NamedServers {
		name = "the group's DHT"
	}
	switch {
	case in == nil:
		return found(Note, "IPFS's DHT was not tried.", tryInternet)
	case in.Servers > in.Mainline.Nodes:
		return found(OK, fmt.Sprintf("%s of %s answered.", count(in.Servers-in.Mainline.Nodes, "server"), name))
	case f.NamedServers:
		return found(Problem, "No server in --bootstrap or --relay answered.", "Check that it is running, and that its UDP and TCP port are open.")
	case f.NamedMainline:
		return found(OK, "IPFS's DHT is not used, since --mainline names the group's own network.")
	case in.Mainline.Published:
		return found(OK, "No server of IPFS's DHT answered, and none is needed.")
	}
	return found(Problem, "No server of IPFS's DHT answered.", "Check the connection.")
}
